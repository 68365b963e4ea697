export const ALERTS = `
`;
