# Daily visitors of each site, without robots. A visitor counts once, however many runs see them.
name: visitors
input: {paths: [logs/], format: vhost_combined}
state: state-visitors/
where: not is_robot(agent)
shards: {connect: [jdbc:sqlite:visitors.db]}
tables:
  visitors_daily:
    keys:
      day: day(time)
      site: vhost
    measures:
      hits: count()
      visitors: distinct(client)
