# Runs a command under the newest JaCoCo of Maven's local repository, and writes the executed lines as LCOV.
repository=$1 includes=$2 report=$3 here=${0%/*} agent=/tmp/jacocoagent.jar
shift 3
newest() { ls "$repository/$1"/*/*"$2".jar 2>/dev/null | grep -Ev -- '-(sources|javadoc|tests)\.jar$' | sort -V | tail -n 1; }

core=$(newest org/jacoco/org.jacoco.core)
version=${core%/*}
agents=$repository/org/jacoco/org.jacoco.agent/${version##*/}
# The agent is published alone, and inside a library.
cp "$agents"/*-runtime.jar $agent 2>/dev/null || (cd /tmp && jar -xf "$agents"/*.jar jacocoagent.jar) 2>/dev/null
java -javaagent:$agent=output=none -version >/dev/null 2>&1 || exec "$@"

# The project's own agent would clash with ours.
JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -javaagent:$agent=destfile=/tmp/jacoco.exec,includes=$includes" \
  MAVEN_OPTS="$MAVEN_OPTS -Djacoco.skip=true" "$@"
status=$?
for library in asm asm-commons asm-tree asm-analysis; do core=$core:$(newest org/ow2/asm/$library); done
java -XX:TieredStopAtLevel=1 -cp "$core" "$here/Lines.java" /tmp/jacoco.exec "$here/sources" >"$report" || rm "$report"
exit $status
