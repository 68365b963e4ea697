declare module "*/harness.bash" {
  const text: string;
  export default text;
}

declare module "*/_harness" {
  export { default } from "*/harness.bash";
}

declare module "*/harness.fish" {
  export { default } from "*/harness.bash";
}
