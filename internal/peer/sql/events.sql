COPY (
  SELECT date_trunc('hour', ts), account.region, route, count(*), count_if(status >= 500), max(duration)
  FROM read_ndjson('events/**', columns = {ts: 'TIMESTAMP', account: 'STRUCT(region VARCHAR)', route: 'VARCHAR', status: 'INT', duration: 'DOUBLE'})
  GROUP BY ALL ORDER BY 1, 2, 3
) TO 'calls_hourly.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
