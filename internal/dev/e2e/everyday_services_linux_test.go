package e2e

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// systemPython is the one that has Debian's package python3-dotenv.
const systemPython = "/usr/bin/python3"

// pythonApp reads its settings from .env, works in pools, and stores the result in PostgreSQL.
const pythonApp = `
import multiprocessing, os, subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.shared_memory import SharedMemory
from dotenv import load_dotenv

def square(n):
    return n * n

def first_byte(name):
    memory = SharedMemory(name)
    return memory.buf[0]

if __name__ == "__main__":
    load_dotenv()
    print("token", os.environ["API_TOKEN"])
    with multiprocessing.Lock(), multiprocessing.Pool(2) as pool:
        total = sum(pool.map(square, range(int(os.environ["COUNT"]))))
    memory = SharedMemory(create=True, size=1)
    memory.buf[0] = total
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        total = executor.submit(first_byte, memory.name).result()
    memory.unlink()
    query = f"create table totals as select {total} as n; select 'total ' || n from totals"
    subprocess.run(["psql", "-Atc", query, os.environ["DATABASE_URL"]], check=True)
`

// TestEverydayPythonAndPostgres runs an app against a server that has its default settings, apart from the port.
func TestEverydayPythonAndPostgres(t *testing.T) {
	t.Parallel()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(servers) == 0 {
		harness.SkipMissing(t, "postgresql")
	}
	if exec.Command(systemPython, "-B", "-c", "import dotenv").Run() != nil {
		harness.SkipMissing(t, "python-dotenv")
	}
	// PostgreSQL runs only as a user who has an account, and not as root.
	user := harness.Users()[0]
	if user.UID == 0 {
		const daemon = 1
		user = harness.User{Name: "user", UID: daemon}
	}
	for _, mode := range harness.EverydayModes() {
		t.Run(mode.Name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewAs(t, mode, user)
			w.Need("git")
			if !w.HasGate() {
				harness.SkipMissing(t, "gate")
			}
			w.Env = append(w.Env, "PATH="+filepath.Dir(servers[0])+":"+w.Getenv("PATH"))
			checkPythonAndPostgres(t, w)
		})
	}
}

func checkPythonAndPostgres(t *testing.T, w *harness.World) {
	port := unusedTCPPort(t)
	settings := "COUNT=5\nDATABASE_URL=postgresql:///postgres?port=" + port + "\n"
	w.Write(".env.example", settings+"API_TOKEN=\n")
	w.Write(".gitignore", ".env\n")
	w.MustOutside("git init -q && git add -A && git commit -qm first")
	w.Write(".env", settings+"API_TOKEN="+canaryText+"\n")

	s := w.Serve()
	if r := s.Call("write_file", map[string]any{"path": "app.py", "content": pythonApp}); r.IsError {
		t.Fatal(r)
	}
	const data = ` -D "$TMPDIR/db"`
	expectSuccess(t, s, "initdb --no-sync -A trust"+data, "Success")
	start := "PGPORT=" + port + " pg_ctl start -l /dev/null" + data
	if r := s.Run(start); !strings.Contains(r.Stdout, "server started") {
		t.Fatal(r)
	}
	r := s.Run(systemPython + " -B app.py")
	if !r.OK() || !strings.Contains(r.Stdout, "total 30") {
		t.Fatal(r)
	}
	if w.Mode.Namespaces && strings.Contains(r.Text, canaryText) {
		t.Errorf("the app has the real token: %v", r)
	}
	// A server that is killed leaves its lock files behind.
	s.MustRun(`pid=$(head -n 1 "$TMPDIR/db/postmaster.pid"); kill -KILL $pid; while kill -0 $pid; do sleep 0.1; done`)
	harness.Eventually(t, "the server has started again", func() bool {
		return strings.Contains(s.Run(start).Stdout, "server started")
	})
	expectSuccess(t, s, "psql -h localhost -p "+port+" -Atc 'table totals' postgres", "30")
	s.MustRun("pg_ctl stop -m immediate" + data)
}

func unusedTCPPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// TestEverydayJavaNetwork does what Gradle does as it starts.
func TestEverydayJavaNetwork(t *testing.T) {
	eachModeWithPrograms(t, []string{"java"}, func(t *testing.T, w *harness.World) {
		w.Write("Start.java", `import java.net.*;
			class Start {
				public static void main(String[] args) throws Exception {
					NetworkInterface loopback = NetworkInterface.getByInetAddress(InetAddress.getLoopbackAddress());
					System.out.println(loopback.isUp() + " " + (new DatagramSocket(0).getLocalPort() > 0));
				}
			}`)
		expectSuccess(t, w.Serve(), "java -XX:TieredStopAtLevel=1 Start.java", "true true")
	})
}

// TestEverydayBun is meant for Bun 1.3, which lists every folder above the project.
func TestEverydayBun(t *testing.T) {
	eachModeWithPrograms(t, []string{"bun"}, func(t *testing.T, w *harness.World) {
		w.Write("package.json", `{"scripts": {"start": "bun main.ts"}}`)
		w.Write("main.ts", "console.log(6 * 7 as number)")
		expectSuccess(t, w.Serve(), "bun run start", "42")
	})
}

// TestATerminalThatACommandOpensIsNotItsOwn checks that closing such a terminal does not hang the command up.
func TestATerminalThatACommandOpensIsNotItsOwn(t *testing.T) {
	eachModeWithPrograms(t, []string{"python3"}, func(t *testing.T, w *harness.World) {
		const program = `import os, subprocess
master, other = os.openpty()
name = os.ttyname(other)
os.open(name, os.O_RDWR)
subprocess.run("echo by name > " + name, shell=True, check=True)
print(os.read(master, 7).decode())
os.close(master)
os.system("sleep 0.2")`
		expectSuccess(t, w.Serve(), "exec "+harness.Quote("python3", "-c", program), "by name")
	})
}
