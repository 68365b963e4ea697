/** A `gh` that lists these issues as open, and has a text for any number. */
export function stubIssues(box, numbers) {
  box.script(
    "gh",
    `case "$1 $2" in
"issue list") for number in ${numbers.join(" ")}; do echo $number; done ;;
"issue view") echo "The text of issue $3." ;;
*) exit 2 ;;
esac`,
  );
}
