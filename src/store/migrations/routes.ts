/** An alert of format 1 stood for every route, and lacked some details. It gets them, and a row for each route. */
export const ROUTES = `
UPDATE outbox SET payload = json_insert(payload,
  '$.run_id', NULL, '$.reason', NULL, '$.answer', NULL, '$.branch', NULL, '$.cost_usd', NULL, '$.workdir', NULL);
INSERT INTO outbox (owner, payload, route) SELECT owner, payload, 'url' FROM outbox WHERE route IS NULL ORDER BY id;
UPDATE outbox SET route = 'command' WHERE route IS NULL;
`;
