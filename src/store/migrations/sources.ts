export const SOURCES = `
`;
