import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Locale;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.LazyOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.MultipleOutputs;
import org.apache.hadoop.mapreduce.lib.output.TextOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The pageviews example as a careful MapReduce job: it parses bytes, allocates nothing for a line, and has a combiner. */
public class PageViews extends Configured implements Tool {
  public static class Sums implements Writable {
    long hits, bytes;

    public void write(DataOutput out) throws IOException {
      WritableUtils.writeVLong(out, hits);
      WritableUtils.writeVLong(out, bytes);
    }

    public void readFields(DataInput in) throws IOException {
      hits = WritableUtils.readVLong(in);
      bytes = WritableUtils.readVLong(in);
    }

    Sums of(Iterable<Sums> all) {
      hits = bytes = 0;
      for (Sums s : all) {
        hits += s.hits;
        bytes += s.bytes;
      }
      return this;
    }

    public String toString() {
      return hits + "\t" + bytes;
    }
  }

  public static class Parse extends Mapper<LongWritable, Text, Text, Sums> {
    static final DateTimeFormatter LOGGED = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.US);
    static final DateTimeFormatter HOUR = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:00:00\t").withZone(ZoneOffset.UTC);
    static final byte[] HEALTH = "/health".getBytes(StandardCharsets.US_ASCII), TAB = {'\t'};
    final Text key = new Text();
    final Sums sums = new Sums();
    byte[] stamp = new byte[26], hour;

    static int find(byte[] line, int at, int end, char c) {
      while (at < end && line[at] != c) at++;
      return at;
    }

    protected void map(LongWritable offset, Text text, Context context) throws IOException, InterruptedException {
      byte[] line = text.getBytes();
      int end = text.getLength(), site = find(line, 0, end, ':'), time = find(line, site, end, '[') + 1;
      int path = find(line, time + 29, end, ' ') + 1, target = find(line, path, end, ' '), query = find(line, path, target, '?');
      int status = find(line, target, end, '"') + 2;
      if (status + 4 >= end || Arrays.equals(line, path, query, HEALTH, 0, HEALTH.length)) return;
      if (!Arrays.equals(line, time, time + 17, stamp, 0, 17) || !Arrays.equals(line, time + 21, time + 26, stamp, 21, 26)) {
        stamp = Arrays.copyOfRange(line, time, time + 26);
        hour = HOUR.format(OffsetDateTime.parse(new String(stamp, StandardCharsets.US_ASCII), LOGGED)).getBytes(StandardCharsets.US_ASCII);
      }
      sums.hits = 1;
      sums.bytes = 0;
      for (int at = status + 4; at < end && line[at] >= '0'; at++) sums.bytes = sums.bytes * 10 + line[at] - '0';
      key.set(hour);
      key.append(line, 0, site);
      key.append(TAB, 0, 1);
      key.append(line, path, query - path);
      key.append(TAB, 0, 1);
      key.append(line, status, 3);
      context.write(key, sums);
    }
  }

  public static class Combine extends Reducer<Text, Sums, Text, Sums> {
    final Sums total = new Sums();

    protected void reduce(Text key, Iterable<Sums> all, Context context) throws IOException, InterruptedException {
      context.write(key, total.of(all));
    }
  }

  public static class Shard extends Combine {
    final CRC32 crc = new CRC32();
    MultipleOutputs<Text, Sums> shards;

    protected void setup(Context context) {
      shards = new MultipleOutputs<>(context);
    }

    protected void reduce(Text key, Iterable<Sums> all, Context context) throws IOException, InterruptedException {
      crc.reset();
      crc.update(key.getBytes(), 20, Parse.find(key.getBytes(), 20, key.getLength(), '\t') - 20);
      shards.write(key, total.of(all), "page_hourly/shard=" + crc.getValue() % 4 + "/part");
    }

    protected void cleanup(Context context) throws IOException, InterruptedException {
      shards.close();
    }
  }

  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "pageviews");
    job.setJarByClass(PageViews.class);
    job.setMapperClass(Parse.class);
    job.setCombinerClass(Combine.class);
    job.setReducerClass(Shard.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Sums.class);
    LazyOutputFormat.setOutputFormatClass(job, TextOutputFormat.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(false) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new PageViews(), args));
  }
}
