// The build reads the example files as text.
declare module "*.csv" {
  const text: string;
  export default text;
}

declare module "*.mod" {
  const text: string;
  export default text;
}
