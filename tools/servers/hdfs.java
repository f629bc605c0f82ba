// The launcher of tools/servers/hdfs, which says what it does.

import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNodeRpcServer;
import org.apache.hadoop.security.UserGroupInformation;

class Hdfs {
  static MiniDFSCluster cluster;
  static int active = 0;
  static final List<MiniDFSCluster.DataNodeProperties> stopped = new ArrayList<>();

  public static void main(String[] args) {
    try {
      start(Integer.parseInt(args[0]), new File(args[1]), args[2], List.of(args).subList(3, args.length));
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1); // the servers' threads would keep the process alive
    }
  }

  static void start(int port, File folder, String kdc, List<String> more) throws Exception {
    Map<String, String> core = new LinkedHashMap<>(Map.of("fs.defaultFS", "hdfs://keel"));
    Map<String, String> hdfs = new LinkedHashMap<>(Map.of(
        "dfs.nameservices", "keel",
        "dfs.ha.namenodes.keel", "first,second",
        "dfs.namenode.rpc-address.keel.first", "localhost:" + (port + 1),
        "dfs.namenode.rpc-address.keel.second", "localhost:" + (port + 2),
        "dfs.client.failover.proxy.provider.keel",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"));
    Configuration conf = new HdfsConfiguration();
    if (!kdc.isEmpty()) {
      core.put("hadoop.security.authentication", "kerberos");
      hdfs.put("dfs.namenode.kerberos.principal", "hdfs/_HOST@KEEL.TEST");
      hdfs.put("dfs.data.transfer.protection", "authentication");
    }
    for (String property : more) {
      String[] parts = property.split("=", 2);
      (parts[0].startsWith("dfs.") ? hdfs : core).put(parts[0], parts[1]);
    }
    conf.set("hadoop.rpc.protection", "authentication,integrity,privacy"); // so that a client may choose any
    core.forEach(conf::set);
    hdfs.forEach(conf::set);
    if (!kdc.isEmpty()) {
      secure(conf, kdc);
    }
    conf.set("dfs.namenode.fs-limits.min-block-size", "65536");
    conf.set("dfs.namenode.redundancy.considerLoad", "false");
    conf.set("dfs.namenode.acls.enabled", "true");
    conf.set("dfs.ls.limit", "50");
    conf.set("dfs.heartbeat.interval", "1");
    conf.set("dfs.ha.tail-edits.period", "1");
    conf.set("hadoop.security.group.mapping", "org.apache.hadoop.security.NullGroupsMapping");

    var service = new MiniDFSNNTopology.NSConf("keel")
        .addNN(new MiniDFSNNTopology.NNConf("first").setIpcPort(port + 1))
        .addNN(new MiniDFSNNTopology.NNConf("second").setIpcPort(port + 2));
    cluster = new MiniDFSCluster.Builder(conf, new File(folder, "data"))
        .nnTopology(new MiniDFSNNTopology().addNameservice(service)).numDataNodes(3).storagesPerDatanode(1).build();
    cluster.transitionToActive(active);
    var files = cluster.getFileSystem(active);
    files.mkdirs(new Path("/tmp"));
    files.setPermission(new Path("/tmp"), new FsPermission((short) 01777));
    files.mkdirs(new Path("/user/keel"));
    files.setOwner(new Path("/user/keel"), "keel", null);

    takeOrders(port);
    File draft = Files.createTempDirectory(folder.toPath(), "conf").toFile();
    write(core, new File(draft, "core-site.xml"));
    write(hdfs, new File(draft, "hdfs-site.xml"));
    Files.move(draft.toPath(), new File(folder, "conf").toPath());
  }

  static void secure(Configuration conf, String kdc) throws Exception {
    for (String role : List.of("namenode", "datanode")) {
      conf.set("dfs." + role + ".kerberos.principal", "hdfs/localhost@KEEL.TEST");
      conf.set("dfs." + role + ".keytab.file", kdc + "/hdfs.keytab");
    }
    conf.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@KEEL.TEST");
    conf.set("dfs.web.authentication.kerberos.keytab", kdc + "/HTTP.keytab");
    conf.set("dfs.block.access.token.enable", "true");
    conf.set("ignore.secure.ports.for.testing", "true"); // or else the web pages would need certificates
    conf.set("hadoop.proxyuser.hive.hosts", "*");
    conf.set("hadoop.proxyuser.hive.users", "*");
    UserGroupInformation.setConfiguration(conf);
    UserGroupInformation.loginUserFromKeytab("hdfs/localhost@KEEL.TEST", kdc + "/hdfs.keytab");
  }

  static void write(Map<String, String> properties, File file) throws Exception {
    StringBuilder xml = new StringBuilder("<configuration>\n");
    properties.forEach((name, value) ->
        xml.append("  <property><name>" + name + "</name><value>" + value + "</value></property>\n"));
    Files.writeString(file.toPath(), xml + "</configuration>\n");
  }

  static void takeOrders(int port) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.createContext("/", exchange -> {
      int status = 200;
      String answer;
      try {
        answer = obey(exchange.getRequestURI().getPath(), exchange.getRequestURI().getQuery());
      } catch (Throwable failure) {
        status = 500;
        answer = failure.toString();
      }
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(answer.getBytes());
      exchange.close();
    });
    server.start();
  }

  static String address(DataNode node) {
    return "127.0.0.1:" + node.getXferPort();
  }

  static void startStandby() throws Exception {
    if (cluster.getNameNode(1 - active) == null) {
      cluster.restartNameNode(1 - active, false);
      cluster.waitActive(1 - active);
      cluster.triggerBlockReports();
    }
  }

  static String obey(String order, String argument) throws Exception {
    switch (order) {
      case "/datanodes" -> {
        return String.join(" ", cluster.getDataNodes().stream().map(Hdfs::address).toList());
      }
      case "/stop" -> {
        int node = cluster.getDataNodes().stream().map(Hdfs::address).toList().indexOf(argument);
        stopped.add(java.util.Objects.requireNonNull(cluster.stopDataNode(node), "no such datanode"));
      }
      case "/start" -> {
        startStandby();
        while (!stopped.isEmpty()) {
          cluster.restartDataNode(stopped.remove(0), true);
        }
        for (DataNode node : cluster.getDataNodes()) {
          cluster.waitDatanodeFullyStarted(node, 60_000);
        }
      }
      case "/failover" -> {
        startStandby();
        cluster.shutdownNameNode(active);
        active = 1 - active;
        cluster.transitionToActive(active);
      }
      case "/erasure-code" -> {
        var files = cluster.getFileSystem(active);
        files.enableErasureCodingPolicy("XOR-2-1-1024k");
        files.mkdirs(new Path(argument));
        files.setPermission(new Path(argument), new FsPermission((short) 0777));
        files.setErasureCodingPolicy(new Path(argument), "XOR-2-1-1024k");
        try (var file = files.create(new Path(argument, "part-0.csv"))) {
          file.writeBytes("1\n2\n");
        }
      }
      case "/link" -> {
        cluster.getFileSystem(active).createSymlink(new Path("/tmp"), new Path(argument), true);
      }
      case "/counts" -> {
        var calls = ((NameNodeRpcServer) cluster.getNameNodeRpc(active)).getClientRpcServer().getTotalRequests();
        var beans = java.lang.management.ManagementFactory.getPlatformMBeanServer();
        long reads = 0;
        for (var name : beans.queryNames(new javax.management.ObjectName("Hadoop:name=DataNodeActivity*,*"), null)) {
          reads += (Long) beans.getAttribute(name, "BlocksRead");
        }
        return calls + " " + reads;
      }
      default -> throw new IllegalArgumentException("there is no order " + order);
    }
    return "";
  }
}
