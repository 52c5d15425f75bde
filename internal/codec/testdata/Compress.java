import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/** Compresses stdin with Hadoop's codec NAME, in writes of SIZE bytes: Compress NAME SIZE. */
public class Compress {
  public static void main(String[] args) throws Exception {
    var conf = new Configuration();
    conf.setInt("io.compression.codec.snappy.buffersize", 1024);
    conf.setInt("io.compression.codec.lz4.buffersize", 1024);
    var codec = new CompressionCodecFactory(conf).getCodecByName(args[0]);
    int size = Integer.parseInt(args[1]);
    byte[] text = System.in.readAllBytes();
    try (var out = codec.createOutputStream(System.out)) {
      for (int at = 0; at < text.length; at += size) {
        out.write(text, at, Math.min(size, text.length - at));
      }
    }
  }
}
