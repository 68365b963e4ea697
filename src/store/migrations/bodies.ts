export const BODIES = `
ALTER TABLE deliveries ADD COLUMN body_sha256 TEXT;
CREATE UNIQUE INDEX deliveries_by_body ON deliveries (webhook, body_sha256) WHERE body_sha256 NOT NULL;
`;
