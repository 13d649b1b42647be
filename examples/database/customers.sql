CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT NOT NULL, orders INT, spent INT, tier INT, country TEXT);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
INSERT INTO customers
SELECT i, 'customer ' || i, 1 + i % 50, i * 7919 % 10007, i % 3,
       CASE WHEN i % 40009 = 0 THEN NULL WHEN i % 2 THEN 'FI' ELSE 'DE' END
FROM n;

-- Rare, and harmless.
UPDATE customers SET spent = -900 WHERE id = 333333;
UPDATE customers SET country = 'IS' WHERE id = 876543;

-- The three that are not.
UPDATE customers SET name = 'Amalgamated Widget and Sprocket Company' WHERE id = 48211;
UPDATE customers SET orders = 0 WHERE id = 612345;
UPDATE customers SET tier = 3 WHERE id = 999983;
