// Runs one application in the Oozie engine, within this process. scripts/oozie starts it.
import java.io.*;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.*;
import org.apache.hadoop.fs.*;
import org.apache.oozie.*;
import org.apache.oozie.client.*;
import org.apache.oozie.service.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;

@SuppressWarnings("deprecation")
public class Oozie {
  public static void main(String[] args) {
    int status = 1;
    try {
      status = run(new File(args[0]), args[1], Long.parseLong(args[2]), List.of(args).subList(3, args.length));
    } catch (OozieClientException e) {
      System.out.println("REJECTED " + e.getMessage());
    } catch (Throwable e) {
      e.printStackTrace(System.out);
    }
    Runtime.getRuntime().halt(status);
  }

  static int run(File app, String staging, long seconds, List<String> settings) throws Exception {
    var hadoop = new org.apache.hadoop.yarn.conf.YarnConfiguration();
    var hdfs = org.apache.hadoop.fs.FileSystem.get(hadoop);
    var home = hdfs.makeQualified(new Path(staging, "app"));
    hdfs.copyFromLocalFile(new Path(app.getParent()), home);
    hdfs.copyFromLocalFile(new Path(System.getProperty("oozie.home.dir"), "share"), new Path(staging, "share"));

    new Services().init();
    var services = Services.get();
    var callbacks = new Server(new InetSocketAddress("127.0.0.1", 0)); // LocalOozie would bind the host name
    new ServletContextHandler(callbacks, "/").addServlet(org.apache.oozie.servlet.CallbackServlet.class, "/callback");
    callbacks.start();
    services.getConf().set(CallbackService.CONF_BASE_URL, callbacks.getURI() + "callback");

    var job = new Properties();
    job.put("user.name", System.getProperty("user.name"));
    job.put("nameNode", hadoop.get("fs.defaultFS"));
    job.put("resourceManager", hadoop.get("yarn.resourcemanager.address"));
    job.put("appPath", home.toString());
    for (var setting : settings) {
      var pair = setting.split("=", 2);
      if (pair.length == 2) job.put(pair[0], pair[1]); else job.load(new FileInputStream(setting));
    }
    boolean coordinator = Files.readString(app.toPath()).contains("<coordinator-app");
    job.keySet().removeAll(List.of(OozieClient.APP_PATH, OozieClient.COORDINATOR_APP_PATH));
    job.put(coordinator ? OozieClient.COORDINATOR_APP_PATH : OozieClient.APP_PATH, home + "/" + app.getName());
    var resolved = new org.apache.oozie.util.XConfiguration(job).resolve().toProperties(); // as the REST layer does

    var user = job.getProperty("user.name");
    var flows = new LocalOozieClient(services.get(DagEngineService.class).getDagEngine(user));
    OozieClient client = !coordinator ? flows
        : new LocalOozieClientCoord(services.get(CoordinatorEngineService.class).getCoordinatorEngine(user));
    var id = client.run(resolved);
    long deadline = System.currentTimeMillis() + seconds * 1000;
    String state;
    boolean ended;
    do {
      Thread.sleep(500);
      state = "" + (coordinator ? client.getCoordJobInfo(id).getStatus() : client.getJobInfo(id).getStatus());
      ended = state.matches("SUCCEEDED|KILLED|FAILED|DONEWITHERROR|SUSPENDED");
    } while (!ended && System.currentTimeMillis() < deadline);

    if (!coordinator) print(flows.getJobInfo(id));
    else for (var action : client.getCoordJobInfo(id).getActions()) {
      print("instance", action.getNominalTime().toInstant(), action.getStatus(), action.getMissingDependencies(), action.getErrorMessage());
      if (action.getExternalId() != null) print(flows.getJobInfo(action.getExternalId()));
    }
    if (!ended) {
      client.kill(id);
      Thread.sleep(5000); // the kill reaches YARN asynchronously
    }
    print(ended ? state : "TIMEOUT");
    return !ended ? 124 : state.equals("SUCCEEDED") ? 0 : 1;
  }

  static void print(WorkflowJob flow) {
    for (var action : flow.getActions())
      print(" ", action.getName(), action.getStatus(), action.getTransition(), action.getExternalId(), action.getErrorMessage());
  }

  static void print(Object... fields) {
    var line = new StringJoiner(" ");
    for (var field : fields) if (field != null && !field.toString().matches("-?")) line.add(field.toString());
    System.out.println(line);
  }
}
