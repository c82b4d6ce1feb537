# Revenue for each customer, joined with their plan and sharded by their id, and a row for each slow call.
name: billing
input:
  paths: [events/]
  format: json
  fields:
    ts: time
    account.id: int
    user: text
    route: text
    amount: decimal(12,2)
    duration: float
state: state-billing/
lookups:
  plan:
    path: plans.csv
    fields: {customer: int, tier: text}
    key: customer
    match: account.id
let:
  slow: duration > 1.5
shards:
  key: customer
  function: modulo
  connect: [jdbc:sqlite:billing0.db, jdbc:sqlite:billing1.db]
tables:
  billing_daily:
    keys: {day: day(ts), customer: account.id, tier: plan.tier}
    measures:
      revenue: sum(amount)
      slow_calls: count(slow)
      users: distinct(user)
      p95: percentile(duration, 95)
  slow_calls:
    where: slow
    columns:
      at: ts
      customer: account.id
      route: {value: route, width: 1000}
