-- The fastest SQL that we found for each example. Unlike logmill it neither checks lines, shards rows nor keeps states.
-- It reads an access log as CSV, groups on the text of the time, and parses only one time for each group,
-- which would misplace an offset that is not whole hours.
SET preserve_insertion_order = false;
CREATE MACRO access(files) AS TABLE FROM read_csv(files, delim = ' ', quote = '"', escape = '\', header = false, auto_detect = false, nullstr = '-', columns = {
  host: 'VARCHAR', client: 'VARCHAR', ident: 'VARCHAR', name: 'VARCHAR', stamp: 'VARCHAR', zone: 'VARCHAR',
  request: 'VARCHAR', status: 'SMALLINT', bytes: 'BIGINT', referer: 'VARCHAR', agent: 'VARCHAR'});
CREATE MACRO path(request) AS split_part(split_part(request, ' ', 2), '?', 1);
CREATE MACRO site(host) AS split_part(host, ':', 1);
CREATE MACRO utc(stamp, zone, layout) AS strptime(stamp, layout) - to_hours(zone[1:3]::INT);
