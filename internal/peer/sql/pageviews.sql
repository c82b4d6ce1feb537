COPY (
  SELECT utc(hour, zone, '[%d/%b/%Y:%H'), site(host), path, status, sum(hits)::BIGINT, coalesce(sum(bytes), 0)::BIGINT
  FROM (SELECT left(stamp, 15) AS hour, zone, host, path(request) AS path, status, count(*) AS hits, sum(bytes) AS bytes FROM access('logs/**') GROUP BY ALL)
  WHERE path <> '/health'
  GROUP BY ALL ORDER BY 1, 2, 3, 4
) TO 'page_hourly.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
