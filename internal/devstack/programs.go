package devstack

import (
	"context"
	"errors"
	"io"
)

// InstallTestPrograms installs what the tests of caches, browsers, Kafka and monitoring need, where it is missing.
func InstallTestPrograms(ctx context.Context, log io.Writer) error {
	dir, err := resolveToolsDir("")
	if err != nil {
		return err
	}
	t := toolbox{dir: dir, log: log}
	found := func(names ...string) func() string { return func() string { return firstProgram(names...) } }
	var errs []error
	for _, wanted := range []tool{
		{name: "Varnish", find: found("varnishd", "/usr/sbin/varnishd"),
			installers: []installer{t.aptServer("varnishd", []string{"varnish", "varnishncsa"}, "varnish"), t.brew("varnish")}},
		{name: "nginx with ngx_cache_purge", find: findNginx,
			installers: []installer{t.aptServer("nginx", []string{"nginx"}, "nginx", "libnginx-mod-http-cache-purge")}},
		{name: "Chromium", find: found("chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
			installers: []installer{t.apt("", "chromium", "fonts-dejavu-core")}},
		{name: "npm", find: found("npm"), installers: []installer{t.apt("", "npm"), t.brew("node")}},
		{name: "kcat", find: found("kcat"), installers: []installer{t.apt("", "kcat"), t.brew("kcat")}},
		{name: "Prometheus", find: found("promtool"),
			installers: []installer{t.aptServer("prometheus", []string{"prometheus"}, "prometheus"), t.brew("prometheus")}},
	} {
		wanted.remedy = "the tests that need it will fail"
		_, err := t.ensure(ctx, wanted)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func findNginx() string {
	if !exists("/usr/lib/nginx/modules/ngx_http_cache_purge_module.so") {
		return ""
	}
	return firstProgram("nginx", "/usr/sbin/nginx")
}

// aptServer installs a server, and turns off the services that its package
// starts on every address, unless the machine had that server before.
func (t toolbox) aptServer(program string, services []string, packages ...string) installer {
	with := t.apt("; a service that is new is turned off", packages...)
	install := with.install
	with.install = func(ctx context.Context) error {
		isNew := firstProgram(program, "/usr/sbin/"+program) == ""
		if err := install(ctx); err != nil || !isNew || !exists("/run/systemd/system") {
			return err
		}
		return t.asRoot(append([]string{"systemctl", "disable", "--now"}, services...)...).Run()
	}
	return with
}
