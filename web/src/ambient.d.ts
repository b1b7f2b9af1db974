/** The worker's script, which the build puts in. */
declare const WORKER: string;

declare module "*.csv" {
  const text: string;
  export default text;
}
