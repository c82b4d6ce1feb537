CREATE SCHEMA sys;
CREATE ALIAS OBJECT_ID FOR 'Bridge.first';
CREATE ALIAS TYPE_NAME FOR 'Bridge.first';
CREATE ALIAS DB_NAME FOR 'Bridge.collation';
CREATE ALIAS DATABASEPROPERTYEX FOR 'Bridge.collation';
CREATE ALIAS COLLATIONPROPERTY FOR 'Bridge.codePage';
CREATE ALIAS SHA256 FOR 'Bridge.sha256';
CREATE DOMAIN sysname AS VARCHAR;

-- An object's id is its name, as a client quotes it.
CREATE VIEW sys.objects AS SELECT table_schema, table_name,
  CASE WHEN table_schema IN ('PUBLIC', 'PROCEDURES') THEN '' ELSE '[' || table_schema || '].' END || '[' || table_name || ']' AS object_id,
  CASE WHEN table_schema = 'PROCEDURES' THEN 'P' WHEN table_type = 'VIEW' THEN 'V' ELSE 'U' END AS type
FROM INFORMATION_SCHEMA.tables WHERE table_schema NOT IN ('INFORMATION_SCHEMA', 'sys');

CREATE VIEW sys.columns AS SELECT o.object_id, c.ordinal_position AS column_id, c.column_name AS name,
  d.base AS system_type_id, d.base AS user_type_id, d.bytes AS max_length, COALESCE(d.digits, 0) AS precision, COALESCE(d.places, 0) AS scale,
  d.collation AS collation_name, c.is_nullable = 'YES' AS is_nullable, CASE WHEN c.column_default IS NULL THEN 0 ELSE 1 END AS default_object_id,
  c.is_identity = 'YES' AS is_identity, CASE c.is_generated WHEN 'ALWAYS' THEN 1 ELSE 0 END AS is_computed, 0 AS generated_always_type, 0 AS is_hidden
FROM sys.objects o JOIN INFORMATION_SCHEMA.columns c ON c.table_schema = o.table_schema AND c.table_name = o.table_name
  JOIN PUBLIC.DECLARED d ON d.name = c.domain_name;

CREATE VIEW sys.parameters AS SELECT object_id, column_id AS parameter_id, '@' || name AS name, system_type_id, user_type_id,
  max_length, precision, scale, 0 AS is_output
FROM sys.columns;

CREATE VIEW sys.indexes AS SELECT o.object_id, i.index_name AS index_id, COALESCE(c.constraint_name, i.index_name) AS name,
  i.index_type_name <> 'INDEX' AS is_unique, i.index_type_name = 'PRIMARY KEY' AS is_primary_key,
  COALESCE(c.constraint_type = 'UNIQUE', FALSE) AS is_unique_constraint, 0 AS has_filter, 0 AS ignore_dup_key, 0 AS is_disabled
FROM sys.objects o JOIN INFORMATION_SCHEMA.indexes i ON i.table_schema = o.table_schema AND i.table_name = o.table_name
  LEFT JOIN INFORMATION_SCHEMA.table_constraints c ON c.index_name = i.index_name AND c.constraint_type <> 'FOREIGN KEY';

CREATE VIEW sys.index_columns AS SELECT o.object_id, k.index_name AS index_id, k.ordinal_position AS key_ordinal, c.ordinal_position AS column_id
FROM sys.objects o JOIN INFORMATION_SCHEMA.index_columns k ON k.table_schema = o.table_schema AND k.table_name = o.table_name
  JOIN INFORMATION_SCHEMA.columns c ON c.table_schema = o.table_schema AND c.table_name = o.table_name AND c.column_name = k.column_name;

CREATE VIEW sys.foreign_keys AS SELECT '[' || f.table_name || ']' AS parent_object_id, '[' || u.table_name || ']' AS referenced_object_id
FROM INFORMATION_SCHEMA.referential_constraints r JOIN INFORMATION_SCHEMA.table_constraints f ON f.constraint_name = r.constraint_name
  JOIN INFORMATION_SCHEMA.table_constraints u ON u.constraint_name = r.unique_constraint_name;
