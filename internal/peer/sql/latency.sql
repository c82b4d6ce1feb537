COPY (
  SELECT utc(hour, zone, '[%d/%b/%Y:%H'), route, requests, mean, quantiles[1], quantiles[2]
  FROM (
    SELECT left(stamp, 15) AS hour, zone,
           CASE WHEN path LIKE '/products/%' THEN '/products/:id' WHEN path LIKE '/blog/posts/%' THEN '/blog/posts/:id'
                WHEN path LIKE '/api/v2/orders/%' THEN '/api/v2/orders/:id' WHEN path LIKE '/static/%' THEN '/static/*' ELSE 'other' END AS route,
           count(*) AS requests, avg(duration) AS mean, quantile_disc(duration, [0.5, 0.99]) AS quantiles
    FROM (SELECT stamp, zone, split_part(request, ' ', 2) AS path, duration
          FROM read_csv('timed/**', delim = ' ', quote = '"', escape = '\', header = false, auto_detect = false, nullstr = '-', columns = {
            host: 'VARCHAR', client: 'VARCHAR', ident: 'VARCHAR', name: 'VARCHAR', stamp: 'VARCHAR', zone: 'VARCHAR',
            request: 'VARCHAR', status: 'SMALLINT', bytes: 'BIGINT', referer: 'VARCHAR', agent: 'VARCHAR', duration: 'DOUBLE'}))
    GROUP BY ALL)
  ORDER BY 1, 2
) TO 'route_latency.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
