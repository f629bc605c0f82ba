// Starts Hive 2.3's metastore for tools/servers/metastore. Hive's own main class would listen on every interface.

import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.MetaStoreUtils;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

class Metastore {
  public static void main(String[] args) throws Exception {
    var conf = new HiveConf();
    String keytab = conf.get("hive.metastore.kerberos.keytab.file", ""), principal = "hive/localhost@KEEL.TEST";
    if (!keytab.isEmpty()) {
      UserGroupInformation.loginUserFromKeytab(principal, keytab);
    }
    TxnDbUtil.prepDb(conf); // dropping a database looks into the tables of transactions
    var handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("tests", conf, false), false);
    TProcessor processor = new TSetIpAddressProcessor<>(handler);
    var transports = new TTransportFactory();
    if (!keytab.isEmpty()) {
      var sasl = ShimLoader.getHadoopThriftAuthBridge().createServer(keytab, principal);
      transports = sasl.createTransportFactory(MetaStoreUtils.getMetaStoreSaslProperties(conf));
      processor = sasl.wrapProcessor(processor);
    }
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor).transportFactory(transports)).serve();
  }
}
