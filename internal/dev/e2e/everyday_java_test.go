//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// debianMavenRepository has the Java libraries and Maven plugins that Debian's packages have installed.
const debianMavenRepository = "/usr/share/maven-repo"

// quickJava shortens the start of Java, and is an option of the user's own.
const quickJava = "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dmine=kept"

// TestEverydayJava checks Java's folders and its way to an allowed domain.
func TestEverydayJava(t *testing.T) {
	eachModeWithPrograms(t, []string{"java", "javac"}, func(t *testing.T, w *harness.World) {
		w.Write("../out/page", "fetched")
		serveBehindProxy(t, w, w.Out)
		w.Write("Main.java", `class Main { public static void main(String[] args) throws Exception {
			java.io.File.createTempFile("made", null);
			new java.io.FileWriter(System.getProperty("user.home") + "/made").close();
			System.out.print(System.getProperty("mine") + " ");
			new java.net.URL("http://site.example/page").openStream().transferTo(System.out);
		}}`)
		w.Env = append(w.Env, quickJava, "TERMJAIL_HOME="+w.Mkdir(w.Root+`/the user's "state"`))
		s := w.Serve("--allow-domain", "site.example", "--env", "JAVA_TOOL_OPTIONS")
		expectSuccess(t, s, "java Main.java; ls ~/made $TMPDIR/made*", "kept fetched")
	})
}

func mavenSettings(mirror string) string {
	return `<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
		<servers><server><id>own</id><username>me</username><password>` + canaryText + `</password></server></servers>
		<mirrors><mirror><id>own</id><mirrorOf>central</mirrorOf><url>` + mirror + `</url></mirror></mirrors>
	</settings>`
}

// TestEverydayMaven checks that a project's tests run with the user's mirror, and offline from the user's
// repository, which commands cannot change.
func TestEverydayMaven(t *testing.T) {
	eachModeWithPrograms(t, []string{"mvn"}, func(t *testing.T, w *harness.World) {
		if _, err := os.Stat(debianMavenRepository + "/org/apache/maven/surefire/surefire-junit4/2.22.3"); err != nil {
			harness.SkipMissing(t, "maven-plugins")
		}
		w.Write("pom.xml", `<project><modelVersion>4.0.0</modelVersion>
			<groupId>app</groupId><artifactId>app</artifactId><version>1</version>
			<properties><maven.compiler.release>11</maven.compiler.release></properties>
			<dependencies>
				<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
			</dependencies>
			<build><plugins>
				<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
				<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
				<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
			</plugins></build></project>`)
		w.Write("src/test/java/AppTest.java", `public class AppTest {
			@org.junit.Test public void makesAFile() throws Exception { java.io.File.createTempFile("made", null); }
		}`)
		const passed = "Tests run: 1, Failures: 0, Errors: 0"
		w.Env = append(w.Env, quickJava, "TERMJAIL_ENV=JAVA_TOOL_OPTIONS")
		serveBehindProxy(t, w, debianMavenRepository)
		settings := w.Write(w.Home+"/.m2/settings.xml", mavenSettings("http://mirror.example"))

		s := w.Serve("--network", "packages")
		expectSuccess(t, s, "mvn -B -ntp -c test >log 2>&1 || tail -30 log; grep 'Tests run' log", passed)
		expectUnreadable(t, w, s, "cat ~/.m2/settings.xml "+settings)
		expectSuccess(t, s, "rm -r ~/.m2/repository target", "")
		s.Stop()

		mirror := httptest.NewServer(http.FileServer(http.Dir(debianMavenRepository)))
		w.Write(settings, mavenSettings(mirror.URL))
		w.MustOutside(`mvn -B -q -Duser.home="$HOME" test && rm -r target`)
		mirror.Close()
		expectCacheUnchanged(t, w, ".m2/repository", func(s *harness.Server) { expectSuccess(t, s, "mvn -B test", passed) })
	})
}
