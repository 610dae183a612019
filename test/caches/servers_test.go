package caches

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// proxy is a real Varnish or nginx.
type proxy struct {
	t    *testing.T
	kind string
	url  string
	dir  string
}

// forEachProxy runs a test for Varnish and for nginx.
func forEachProxy(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"varnish", "nginx"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// startProxy runs the shipped configuration in front of an origin.
func startProxy(t *testing.T, kind, origin string) proxy {
	t.Helper()
	address := strings.TrimPrefix(origin, "http://")
	if kind == "nginx" {
		return startNginx(t, func(dir, listen string) string {
			return shipped(t, "nginx.conf", "127.0.0.1:8080", address, "listen 8081", "listen "+listen,
				"127.0.0.1:8082", freeAddress(t), "/var/cache/georefresh-nginx", dir+"/cache")
		})
	}
	return start(t, kind, "Child starts", func(dir, listen string) *exec.Cmd {
		_, port, _ := strings.Cut(address, ":")
		write(t, dir+"/default.vcl", shipped(t, "varnish.vcl", `"8080"`, `"`+port+`"`))
		return exec.Command(program(t, "varnishd"), "-F", "-j", "none", "-T", "none", "-n", dir+"/work", "-a", listen, "-f", dir+"/default.vcl",
			"-s", "malloc,32m", "-p", "vsl_space=1m", "-p", "thread_pools=1", "-p", "thread_pool_min=20",
			"-p", "ban_lurker_age=0", "-p", "cli_timeout=180", "-p", "timeout_idle=180")
	})
}

// startNginx runs nginx with what site returns in its http block.
func startNginx(t *testing.T, site func(dir, listen string) string) proxy {
	t.Helper()
	return start(t, "nginx", "start worker process", func(dir, listen string) *exec.Cmd {
		text := "load_module /usr/lib/nginx/modules/ngx_http_cache_purge_module.so;\n"
		if os.Getuid() == 0 { // or the workers could not enter the test's folder
			text += "user root;\n"
		}
		text += "daemon off; pid nginx.pid; error_log stderr notice; worker_processes 2; events {}\nhttp {\naccess_log off;\n"
		for _, use := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
			text += fmt.Sprintf("%s_temp_path %[1]s;\n", use)
		}
		write(t, dir+"/nginx.conf", text+site(dir, listen)+"\n}")
		return exec.Command(program(t, "nginx"), "-p", dir, "-e", "stderr", "-c", dir+"/nginx.conf")
	})
}

// start runs a server until the test ends. Another process can take its port first, so it gets several tries.
func start(t *testing.T, kind, readyText string, command func(dir, listen string) *exec.Cmd) proxy {
	t.Helper()
	var logged []byte
	for range 3 {
		dir, listen := t.TempDir(), freeAddress(t)
		log, err := os.Create(dir + "/log")
		require.NoError(t, err)
		cmd := command(dir, listen)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, stopWithParent()
		require.NoError(t, cmd.Start())
		require.NoError(t, log.Close())
		exited := make(chan struct{})
		go func() {
			defer close(exited)
			_ = cmd.Wait()
		}()
		t.Cleanup(func() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			<-exited
			if text, _ := os.ReadFile(log.Name()); t.Failed() {
				t.Logf("the log of %s:\n%s", kind, text)
			}
		})

		ready := false
		eventually(t, kind+" starts", func() bool {
			select {
			case <-exited:
				return true
			default:
				logged, _ = os.ReadFile(log.Name())
				ready = strings.Contains(string(logged), readyText)
				return ready
			}
		})
		if ready {
			p := proxy{t, kind, "http://" + listen, dir}
			eventually(t, kind+" answers", func() bool {
				_, err := send(t.Context(), http.MethodGet, p.url)
				return err == nil
			})
			return p
		}
	}
	require.FailNow(t, kind+" does not start", "%s", logged)
	return proxy{}
}

// hit fetches a path, and reports whether this cache had it.
func (p proxy) hit(path string, headers ...string) bool {
	p.t.Helper()
	return p.had(get(p.t, p.url+path, headers...))
}

func (p proxy) had(got answer) bool {
	p.t.Helper()
	verdict := got.header.Get("X-" + p.kind + "-Cache")
	require.NotEmpty(p.t, verdict)
	return verdict == "HIT"
}

// warm fetches a path until the cache has it. nginx stores a response only after it has sent it.
func (p proxy) warm(path string, headers ...string) {
	p.t.Helper()
	eventually(p.t, p.kind+" has "+path, func() bool { return p.hit(path, headers...) })
}

// shipped returns a file of deploy/ with each old text, which must be in it, replaced by the new one.
func shipped(t *testing.T, name string, oldAndNew ...string) string {
	text, err := os.ReadFile(filepath.Join("../../deploy", name))
	require.NoError(t, err)
	return replace(t, string(text), oldAndNew...)
}

func replace(t *testing.T, text string, oldAndNew ...string) string {
	for i := 0; i < len(oldAndNew); i += 2 {
		require.Contains(t, text, oldAndNew[i])
	}
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	require.NoError(t, err, "these tests need Debian's varnish, nginx and libnginx-mod-http-cache-purge")
	return path
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
