-- TODO(data, 2024-03-01): add an index on city
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  city TEXT,
  total REAL -- FIXME(payments, 2024-09-30): store cents, not floats
);
