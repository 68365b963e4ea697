declare module "*.md" {
  const text: string;
  export default text;
}

declare module "*.tmpl" {
  const text: string;
  export default text;
}

declare module "*.sh" {
  const text: string;
  export default text;
}
