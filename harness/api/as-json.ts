/** What a reader of `--json` gets: no undefined field, and nothing shared with our own state. */
export const asJson = <Value extends object>(value: Value): Value => JSON.parse(JSON.stringify(value));
