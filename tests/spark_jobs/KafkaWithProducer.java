import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringSerializer;

/** One Kafka broker on loopback, whose topic `clicks` gets 200 records a second. Arguments: a folder and two ports. */
public class KafkaWithProducer {
  public static void main(String[] arguments) throws Exception {
    String broker = "127.0.0.1:" + arguments[1], controller = "127.0.0.1:" + arguments[2];
    String settings = Files.writeString(Path.of(arguments[0], "server.properties"), String.join("\n",
        "process.roles=broker,controller", "node.id=1", "num.partitions=2", "offsets.topic.replication.factor=1",
        "log.dirs=" + arguments[0] + "/data", "controller.listener.names=CONTROLLER",
        "controller.quorum.voters=1@" + controller,
        "listeners=PLAINTEXT://" + broker + ",CONTROLLER://" + controller)).toString();
    kafka.tools.StorageTool.execute(
        new String[] {"format", "-t", Uuid.randomUuid().toString(), "-c", settings}, System.err);
    new Thread(() -> kafka.Kafka.main(new String[] {settings})).start();
    var text = new StringSerializer();
    var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", broker), text, text);
    producer.send(new ProducerRecord<>("clicks", "first")).get();
    System.out.println("ready");
    for (long number = 0; ; number++) {
      producer.send(new ProducerRecord<>("clicks", "user-" + number, "click " + number));
      Thread.sleep(5);
    }
  }
}
