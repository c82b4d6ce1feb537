# JSON events, counted by hour, region and route.
name: events
input:
  paths: [events/]
  format: json
  fields: {ts: time, account.region: text, route: text, status: int, duration: float}
state: state-events/
shards: {connect: [jdbc:sqlite:events.db]}
tables:
  calls_hourly:
    keys:
      hour: hour(ts)
      region: account.region
      route: route
    measures:
      calls: count()
      failed: count(status >= 500)
      slowest: max(duration)
