import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.sql.*;
import java.util.*;

/** Runs statements in H2 for h2.go, which describes the protocol. It prints its port, and ends with its input. */
public class Bridge {
  public static void main(String[] args) throws IOException {
    ServerSocket server = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    System.out.println(server.getLocalPort());
    new Thread(() -> {
      try {
        System.in.transferTo(OutputStream.nullOutputStream());
      } catch (IOException ended) {
        // the same as its end
      }
      Runtime.getRuntime().halt(0);
    }).start();
    while (true) {
      Socket client = server.accept();
      new Thread(null, () -> serve(client), "session", 64 << 20).start();
    }
  }

  static void serve(Socket client) {
    try (client) {
      client.setTcpNoDelay(true);
      DataInputStream in = new DataInputStream(new BufferedInputStream(client.getInputStream()));
      DataOutputStream out = new DataOutputStream(new BufferedOutputStream(client.getOutputStream()));
      try (Connection db = DriverManager.getConnection((String) read(in))) {
        while (true) {
          String sql = (String) read(in);
          boolean goOn = in.readBoolean();
          Object[][] rows = new Object[in.readInt()][in.readInt()];
          for (Object[] row : rows) {
            for (int i = 0; i < row.length; i++) row[i] = read(in);
          }
          run(db, sql, rows, goOn, out);
          out.flush();
        }
      }
    } catch (IOException | SQLException ended) {
      // closing the connection has rolled back its transaction
    }
  }

  static void run(Connection db, String sql, Object[][] rows, boolean goOn, DataOutputStream out) throws IOException {
    SQLException failure = null;
    int changed = 0;
    List<Object[]> result = new ArrayList<>();
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      int count = statement.getParameterMetaData().getParameterCount();
      for (int r = 0; r < rows.length && (goOn || failure == null); r++) {
        try {
          for (int i = 0; i < count; i++) statement.setObject(i + 1, rows[r][i]);
          if (statement.execute()) collect(statement.getResultSet(), result);
          else changed += statement.getUpdateCount();
        } catch (SQLException e) {
          if (failure == null) failure = e;
        }
      }
    } catch (SQLException e) {
      failure = e;
    }
    out.writeInt(failure == null ? 0 : failure.getErrorCode());
    write(out, failure == null ? null : failure.getMessage());
    out.writeInt(changed);
    out.writeInt(result.size());
    out.writeInt(result.isEmpty() ? 0 : result.get(0).length);
    for (Object[] row : result) {
      for (Object value : row) write(out, value);
    }
  }

  static void collect(ResultSet set, List<Object[]> result) throws SQLException {
    ResultSetMetaData about = set.getMetaData();
    Object[] names = new Object[about.getColumnCount()], types = names.clone();
    for (int i = 0; i < names.length; i++) {
      names[i] = about.getColumnLabel(i + 1);
      types[i] = about.getColumnTypeName(i + 1);
    }
    Collections.addAll(result, names, types);
    while (set.next()) {
      Object[] row = new Object[names.length];
      for (int i = 0; i < row.length; i++) row[i] = ((String) types[i]).startsWith("BINARY") ? set.getBytes(i + 1) : set.getString(i + 1);
      result.add(row);
    }
  }

  static Object read(DataInputStream in) throws IOException {
    byte form = in.readByte();
    byte[] data = new byte[in.readInt()];
    in.readFully(data);
    return form == 0 ? null : form == 1 ? new String(data, StandardCharsets.UTF_8) : data;
  }

  static void write(DataOutputStream out, Object value) throws IOException {
    byte[] data = value == null ? new byte[0] : value instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : (byte[]) value;
    out.writeByte(value == null ? 0 : value instanceof String ? 1 : 2);
    out.writeInt(data.length);
    out.write(data);
  }

  // The vendors' functions that H2 lacks.

  public static String first(String... arguments) { return arguments[0]; }

  public static String currentSchema(String namespace, String parameter) { return "PUBLIC"; }

  public static String collation(String... ignored) { return "SQL_Latin1_General_CP1_CI_AS"; }

  public static Integer codePage(String collation, String property) {
    return collation == null ? null : collation.endsWith("_UTF8") ? 65001 : collation.startsWith("Japanese") ? 932 : 1252;
  }

  public static byte[] sha256(String text, String algorithm) throws Exception {
    return MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
  }
}
