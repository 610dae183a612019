package sources

func init() {
	drivers["logical"] = func(f *fixture) driver {
		return driver{source: "table: t, capture: logical", publish: func() { f.mirror("t") }}
	}
}
