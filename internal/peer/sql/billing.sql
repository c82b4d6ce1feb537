CREATE TEMP TABLE calls AS SELECT ts, account.id AS customer, "user", CASE WHEN duration > 1.5 THEN route END AS route, amount, duration
FROM read_ndjson('events/**', columns = {ts: 'TIMESTAMP', account: 'STRUCT(id BIGINT)', "user": 'VARCHAR', route: 'VARCHAR', amount: 'DECIMAL(12,2)', duration: 'DOUBLE'});
COPY (
  SELECT day, customer, coalesce(tier, '-'), revenue, slow_calls, users, p95
  FROM (SELECT ts::DATE AS day, customer, sum(amount) AS revenue, count_if(duration > 1.5) AS slow_calls, count(DISTINCT "user") AS users, quantile_disc(duration, 0.95) AS p95
        FROM calls GROUP BY ALL)
  LEFT JOIN read_csv('plans.csv', header = true, columns = {customer: 'BIGINT', tier: 'VARCHAR'}) USING (customer)
  ORDER BY 1, 2, 3
) TO 'billing_daily.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
COPY (SELECT ts, customer, route FROM calls WHERE duration > 1.5) TO 'slow_calls.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
