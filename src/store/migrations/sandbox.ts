/** `blocked` is each `HOST:PORT` that the run's sandbox refused, with spaces between. */
export const SANDBOX = `
ALTER TABLE runs ADD COLUMN blocked TEXT;
`;
