// The JVM turns SIGSEGV into exceptions, patches its compiled code, and spawns through a helper.
import java.nio.file.*;
import java.util.stream.*;

public class Faults {
	static int descend(int depth) {
		return descend(depth + 1) + 1;
	}

	public static void main(String[] arguments) throws Exception {
		int caught = 0;
		for (int i = 0; i < 200000; i++) {
			try {
				(i % 5000 == 4999 ? null : "text").length();
			} catch (NullPointerException error) {
				caught++;
			}
		}
		try {
			descend(0);
		} catch (StackOverflowError error) {
			caught++;
		}
		System.gc();
		Files.writeString(Path.of("file"), "" + LongStream.range(0, 1000000).parallel().sum());
		new ProcessBuilder("cat", "file").inheritIO().start().waitFor();
		System.out.println(" " + caught + " done");
	}
}
