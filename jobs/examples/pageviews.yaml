# Hits and bytes for each page and hour, spread over four databases by site.
name: pageviews
input:
  paths: [logs/]
  format: vhost_combined
state: state/
timezone: UTC
where: path != "/health"
shards:
  key: site
  function: crc32
  connect:
    - jdbc:sqlite:shard0.db
    - jdbc:sqlite:shard1.db
    - jdbc:sqlite:shard2.db
    - jdbc:sqlite:shard3.db
tables:
  page_hourly:
    keys:
      hour: hour(time)
      site: vhost
      path: path
      status: status
    measures:
      hits: count()
      bytes: sum(bytes)
