CREATE ALIAS SYS_CONTEXT FOR 'Bridge.currentSchema';
CREATE ALIAS NLS_CHARSET_ID FOR 'Bridge.first';
CREATE ALIAS STANDARD_HASH FOR 'Bridge.sha256';

-- Tests may change these. A character set is given by its id.
CREATE TABLE nls_database_parameters AS SELECT 'NLS_CHARACTERSET' AS parameter, '873' AS "VALUE";
CREATE TABLE all_synonyms (owner VARCHAR, synonym_name VARCHAR, table_owner VARCHAR, table_name VARCHAR, db_link VARCHAR);
CREATE TABLE all_triggers (table_owner VARCHAR, table_name VARCHAR, status VARCHAR);

CREATE VIEW all_objects AS SELECT table_schema AS owner, table_name AS object_name, CASE table_type WHEN 'VIEW' THEN 'VIEW' ELSE 'TABLE' END AS object_type
FROM information_schema.tables;

CREATE VIEW all_tab_cols AS SELECT c.table_schema AS owner, c.table_name, c.column_name, c.ordinal_position AS column_id,
  d.base AS data_type, d.bytes AS data_length, d.characters AS char_length, d.unit AS char_used, d.digits AS data_precision, d.places AS data_scale,
  d.collation, LEFT(c.is_nullable, 1) AS nullable, LENGTH(c.column_default) AS default_length, 'NO' AS default_on_null, c.is_identity AS identity_column,
  CASE c.is_generated WHEN 'ALWAYS' THEN 'YES' ELSE 'NO' END AS virtual_column, 'NO' AS hidden_column, 'YES' AS user_generated
FROM information_schema.columns c JOIN declared d ON d.name = c.domain_name;

CREATE VIEW all_arguments AS SELECT 'PUBLIC' AS owner, CAST(NULL AS VARCHAR) AS package_name, table_name AS object_name, CAST(NULL AS VARCHAR) AS overload,
  column_name AS argument_name, column_id AS position, 0 AS data_level, 'IN' AS in_out, data_type, data_length, char_length, char_used, data_precision, data_scale
FROM all_tab_cols WHERE owner = 'PROCEDURES';

CREATE VIEW all_constraints AS SELECT c.table_schema AS owner, c.table_name, c.constraint_name, c.index_name,
  CASE c.constraint_type WHEN 'FOREIGN KEY' THEN 'R' ELSE LEFT(c.constraint_type, 1) END AS constraint_type,
  'ENABLED' AS status, 'NOT DEFERRABLE' AS deferrable, r.unique_constraint_schema AS r_owner, r.unique_constraint_name AS r_constraint_name
FROM information_schema.table_constraints c LEFT JOIN information_schema.referential_constraints r ON r.constraint_name = c.constraint_name;

CREATE VIEW all_cons_columns AS SELECT table_schema AS owner, constraint_name, column_name, ordinal_position AS position
FROM information_schema.key_column_usage;

CREATE VIEW all_indexes AS SELECT index_schema AS owner, index_name, table_schema AS table_owner, table_name, 'NORMAL' AS index_type,
  CASE index_type_name WHEN 'INDEX' THEN 'NONUNIQUE' ELSE 'UNIQUE' END AS uniqueness
FROM information_schema.indexes;

CREATE VIEW all_ind_columns AS SELECT index_schema AS index_owner, index_name, column_name, ordinal_position AS column_position
FROM information_schema.index_columns;
