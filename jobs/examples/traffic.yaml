# Traffic and errors for each site, five minutes at a time.
name: traffic
input: {paths: [logs/], format: vhost_combined}
state: state-traffic/
shards: {connect: [jdbc:sqlite:traffic.db]}
tables:
  site_traffic:
    keys:
      bucket: minute(time, 5)
      site: vhost
    measures:
      hits: count()
      not_found: count(status == 404)
      errors: count(status >= 500)
      bytes: sum(bytes)
