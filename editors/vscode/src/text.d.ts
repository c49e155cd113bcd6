/** The bundle holds such a file as its text. */
declare module "*.cgis" {
    const text: string;
    export default text;
}
