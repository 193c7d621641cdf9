// Prints JaCoCo's counts as LCOV. Arguments: the agent's file, and a list of sources. Each source is three
// lines of that list: its path, the folder of its module, and the folder of its package.
import java.io.File;
import java.nio.file.*;
import java.util.List;
import java.util.stream.*;
import org.jacoco.core.analysis.*;
import org.jacoco.core.tools.ExecFileLoader;

public class Lines {
  public static void main(String[] arguments) throws Exception {
    ExecFileLoader counts = new ExecFileLoader();
    counts.load(new File(arguments[0]));
    List<String> list = Files.readAllLines(Paths.get(arguments[1]));
    StringBuilder lcov = new StringBuilder();
    for (int at = 0; at < list.size(); at += 3) {
      CoverageBuilder coverage = new CoverageBuilder();
      Analyzer analyzer = new Analyzer(counts.getExecutionDataStore(), coverage);
      for (Path file : classes(Paths.get(list.get(at + 1), "target", "classes", list.get(at + 2)))) {
        analyzer.analyzeAll(file.toFile());
      }
      lcov.append("SF:" + list.get(at) + "\n");
      for (ISourceFileCoverage source : coverage.getSourceFiles()) {
        if (!Paths.get(list.get(at)).endsWith(source.getName())) continue;
        for (int line = Math.max(1, source.getFirstLine()); line <= source.getLastLine(); line++) {
          lcov.append("DA:" + line + "," + source.getLine(line).getInstructionCounter().getCoveredCount() + "\n");
        }
      }
    }
    System.out.write(lcov.toString().getBytes("UTF-8"));
    System.out.flush();
  }

  static List<Path> classes(Path folder) throws Exception {
    try (Stream<Path> files = Files.isDirectory(folder) ? Files.list(folder) : Stream.empty()) {
      return files.filter(file -> file.toString().endsWith(".class")).collect(Collectors.toList());
    }
  }
}
