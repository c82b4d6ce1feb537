COPY (
  SELECT time_bucket(INTERVAL 5 MINUTES, utc(minute, zone, '[%d/%b/%Y:%H:%M')), site(host),
         sum(hits)::BIGINT, sum(not_found)::BIGINT, sum(errors)::BIGINT, coalesce(sum(bytes), 0)::BIGINT
  FROM (SELECT left(stamp, 18) AS minute, zone, host, count(*) AS hits, count_if(status = 404) AS not_found, count_if(status >= 500) AS errors, sum(bytes) AS bytes
        FROM access('logs/**') GROUP BY ALL)
  GROUP BY ALL ORDER BY 1, 2
) TO 'site_traffic.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
