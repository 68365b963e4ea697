const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** The common patterns in a few words, such as `Mon 09:00`. Undefined for the rest. */
export function cronInWords(pattern: string): string | undefined {
  if (pattern.startsWith("@")) return pattern.slice(1);
  const fields = pattern.replaceAll("?", "*").split(" ");
  const [second = "", minute = "", hour = "", day = "", month, weekday = ""] =
    fields.length === 5 ? ["0", ...fields] : fields;
  if (month !== "*") return undefined;

  if (second === "0" && /^\d+$/.test(minute) && /^\d+(,\d+)*$/.test(hour)) {
    const times = hour.split(",").map((each) => `${each.padStart(2, "0")}:${minute.padStart(2, "0")}`);
    const days = daysInWords(day, weekday);
    return days && `${days} ${times.join(",")}`;
  }
  if (day !== "*" || weekday !== "*") return undefined;
  if (hour === "*" && minute === "*" && second !== "0") return every(second, 60, "s");
  if (second !== "0") return undefined;
  if (hour === "*") return /^\d+$/.test(minute) ? `hourly at :${minute.padStart(2, "0")}` : every(minute, 60, "m");
  return minute === "0" ? every(hour, 24, "h") : undefined;
}

/** A step that does not divide its cycle leaves a short gap at the end, so it is not "every". */
function every(field: string, cycle: number, unit: string): string | undefined {
  const step = field === "*" ? 1 : Number(/^\*\/(\d+)$/.exec(field)?.[1]);
  return cycle % step === 0 ? `every ${step}${unit}` : undefined;
}

function daysInWords(day: string, weekday: string): string | undefined {
  if (weekday === "0-7") return day === "*" ? "daily" : undefined;
  if (weekday === "*") return day === "*" ? "daily" : /^\d+$/.test(day) ? `day ${day}` : undefined;
  if (day !== "*" || !/^(\d|[a-z]{3})([,-](\d|[a-z]{3}))*$/i.test(weekday)) return undefined;
  return weekday.replace(/\w+/g, (name) => DAYS[Number(name)] ?? name[0]?.toUpperCase() + name.slice(1).toLowerCase());
}
