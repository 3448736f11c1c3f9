-- A small shop: loading, indexing, joins, aggregates, windows, text, JSON, triggers and rollback.

CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT, price REAL);
CREATE TABLE sale (id INTEGER PRIMARY KEY, item INTEGER, day INTEGER, amount INTEGER, note TEXT);
CREATE TABLE total (item INTEGER PRIMARY KEY, refunded INTEGER) WITHOUT ROWID;

BEGIN;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
INSERT INTO item
SELECT i, printf('%x-%d', i * 2654435761 % 65536, i), char(97 + i % 23), i * 37 % 1000 / 8.0 FROM n;

WITH RECURSIVE n(i, r) AS (
  SELECT 1, 1 UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM n WHERE i < 10000
)
INSERT INTO sale
SELECT i, 1 + r % 2000, r / 7 % 365, 1 + r / 11 % 9, 'order ' || hex(r % 100000) FROM n;
CREATE INDEX sale_by_item ON sale (item, day);
COMMIT;
ANALYZE;

SELECT kind, count(*), round(sum(amount * price), 2), round(avg(amount), 3)
FROM sale JOIN item ON item.id = sale.item GROUP BY kind ORDER BY 3 DESC;

SELECT count(DISTINCT note), min(note), sum(length(replace(upper(note), '33', 'x')))
FROM sale WHERE note LIKE '%3_3%' OR note GLOB '*[5-7]';

SELECT day, running, place FROM (
  SELECT day, sum(sum(amount)) OVER (ORDER BY day ROWS 6 PRECEDING) AS running,
         rank() OVER (ORDER BY count(*) DESC) AS place
  FROM sale GROUP BY day
) WHERE place <= 10 ORDER BY place, day;

SELECT name FROM item
WHERE price > (SELECT avg(price) FROM item)
  AND NOT EXISTS (SELECT 1 FROM sale WHERE sale.item = item.id AND day < 300)
ORDER BY name COLLATE NOCASE LIMIT 10;

SELECT count(*) FROM (SELECT item FROM sale WHERE day < 90 EXCEPT SELECT item FROM sale WHERE day > 270);

SELECT strftime('%Y-%m', '2001-01-01', day || ' days') AS month, sum(amount)
FROM sale WHERE id % 5 = 0 GROUP BY month;

SELECT sum(value ->> '$.price'), max(value ->> '$.name')
FROM json_each((SELECT json_group_array(json_object('name', name, 'price', price)) FROM item));

CREATE TRIGGER refund AFTER DELETE ON sale BEGIN
  INSERT INTO total VALUES (old.item, old.amount)
  ON CONFLICT (item) DO UPDATE SET refunded = refunded + excluded.refunded;
END;
DELETE FROM sale WHERE id % 7 = 0;
SELECT count(*), sum(refunded) FROM total;

BEGIN;
UPDATE sale SET day = day + 1, note = note || ' late' WHERE amount > 6;
SELECT changes();
ROLLBACK;

PRAGMA integrity_check;
