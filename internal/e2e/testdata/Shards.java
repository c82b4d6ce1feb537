import java.nio.charset.StandardCharsets;
import java.nio.file.*;

// Prints, for each line of a file, where a Java application puts it among seven shards: as text, then its number as a Long and an Integer.
public class Shards {
  public static void main(String[] args) throws Exception {
    for (String line : Files.readAllLines(Path.of(args[0]), StandardCharsets.UTF_8)) {
      String[] fields = line.split("\t");
      Long number = Long.valueOf(fields[1]);
      for (int h : new int[] {fields[0].hashCode(), number.hashCode(), Integer.valueOf(number.intValue()).hashCode()})
        System.out.print(Math.floorMod(h, 7) + " " + Math.abs((long) h) % 7 + " " + (h & 0x7fffffff) % 7 + " " + Math.abs(h) % 7 + " ");
      System.out.println();
    }
  }
}
