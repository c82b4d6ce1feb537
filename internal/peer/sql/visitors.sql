-- Its approx_count_distinct is off by a tenth and more, so it counts exactly.
COPY (
  SELECT strptime(day, '[%d/%b/%Y')::DATE, site(host), hits, visitors
  FROM (SELECT left(stamp, 12) AS day, host, count(*) AS hits, count(DISTINCT client) AS visitors FROM access('logs/**') 
        WHERE NOT contains(agent, 'Bot') AND NOT starts_with(agent, 'curl') GROUP BY ALL)
  ORDER BY 1, 2
) TO 'visitors_daily.tsv' (DELIMITER '\t', HEADER false, NULLSTR '\N');
