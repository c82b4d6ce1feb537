# How long each route takes, from an nginx log that ends with $request_time.
name: latency
input:
  paths: [timed/]
  format: |
    log_format timed '$host:$server_port $remote_addr - $remote_user [$time_local] "$request" '
                     '$status $body_bytes_sent "$http_referer" "$http_user_agent" $request_time';
state: state-latency/
shards: {connect: [jdbc:sqlite:latency.db]}
tables:
  route_latency:
    keys:
      hour: hour(time)
      route: template(path, "/products/:id", "/blog/posts/:id", "/api/v2/orders/:id", "/static/*") ?? "other"
    measures:
      requests: count()
      mean: avg(duration)
      p50: percentile(duration, 50)
      p99: percentile(duration, 99)
