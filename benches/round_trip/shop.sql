CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, country TEXT, joined TEXT, email TEXT);
CREATE TABLE products(id INTEGER PRIMARY KEY, name TEXT, category TEXT, price REAL, stock INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INTEGER, product_id INTEGER, quantity INTEGER, status TEXT, placed TEXT);

INSERT INTO customers VALUES
  (1, 'c1', 'France', '2023-02-01', 'c1@example.com'), (2, 'c2', 'France', '2024-05-11', NULL),
  (3, 'c3', 'Spain', '2024-07-19', 'c3@example.com'), (4, 'c4', 'Japan', '2025-01-03', 'c4@example.com'),
  (5, 'c5', 'France', '2024-11-30', 'c5@example.com'), (6, 'c6', 'Spain', '2022-09-09', NULL);
INSERT INTO products VALUES
  (1, 'lamp', 'home', 40, 12), (2, 'desk', 'home', 220, 0), (3, 'novel', 'books', 9, 80), (4, 'atlas', 'books', 50, 3),
  (5, 'kite', 'toys', 15, 25), (6, 'robot', 'toys', 120, 5), (7, 'chair', 'home', 75, 9);
INSERT INTO orders VALUES
  (1, 1, 1, 2, 'shipped', '2025-01-15'), (2, 1, 3, 10, 'shipped', '2025-03-02'), (3, 2, 2, 1, 'cancelled', '2025-03-20'),
  (4, 3, 5, 4, 'pending', '2025-04-08'), (5, 3, 1, 1, 'shipped', '2024-12-24'), (6, 1, 6, 1, 'pending', '2025-03-29'),
  (7, 4, 1, 3, 'shipped', '2025-06-17'), (8, 5, 4, 6, 'cancelled', '2024-10-01'), (9, 4, 5, 2, 'pending', '2025-05-05');
