version: 2
project_name: termjail

env:
  # The repository from whose releases the manifests download. The release workflow sets it to its own.
  - PUBLIC_ADDRESS={{ envOrDefault "PUBLIC_ADDRESS" "https://github.com/termjail/termjail" }}

before:
  hooks:
    - packaging/generate {{ .Version }}

builds:
  - main: ./cmd/termjail
    env: [CGO_ENABLED=0]
    goos: [linux, windows, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Without this tag, gRPC's debug pages bring in text/template. The linker then keeps every unused method, which
    # adds 6 MB to the program and 5 MB to its idle memory.
    tags: [grpcnotrace]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      # A bundle and an npm package have to hold the signed program.
      post:
        - packaging/sign {{ .Os }} "{{ .Path }}"
        - >-
          go run ./internal/dev/pack
          {{ .Os }} {{ .Arch }} "{{ .Path }}" {{ .Version }} {{ .Tag }} "{{ .Env.PUBLIC_ADDRESS }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - SECURITY.md
      - docs
      - src: build/THIRD_PARTY_NOTICES.txt
        strip_parent: true
      - src: build/*termjail*
        dst: extras
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    maintainer: The termjail authors
    description: &description A real terminal for an AI assistant, in a jail that the operating system enforces.
    license: MIT
    section: utils
    contents:
      - {src: LICENSE, dst: /usr/share/doc/termjail/copyright}
      - {src: build/THIRD_PARTY_NOTICES.txt, dst: /usr/share/doc/termjail/THIRD_PARTY_NOTICES.txt}
      - {src: build/termjail.1.gz, dst: /usr/share/man/man1/termjail.1.gz}
      - {src: build/termjail.bash, dst: /usr/share/bash-completion/completions/termjail}
      - {src: build/termjail.fish, dst: /usr/share/fish/vendor_completions.d/termjail.fish}
      - {src: build/_termjail, dst: /usr/share/zsh/vendor-completions/_termjail, packager: deb}
      - {src: build/_termjail, dst: /usr/share/zsh/site-functions/_termjail, packager: rpm}
      - {src: packaging/apparmor-profile, dst: /usr/share/termjail/apparmor-profile, packager: deb}
    overrides:
      deb:
        scripts:
          postinstall: packaging/postinst
          postremove: packaging/postrm

# With skip_upload, these three manifests are only written to dist/.
winget:
  - skip_upload: true
    package_identifier: termjail.termjail
    publisher: The termjail authors
    short_description: *description
    license: MIT
    homepage: &homepage "{{ .Env.PUBLIC_ADDRESS }}"
    url_template: &download "{{ .Env.PUBLIC_ADDRESS }}/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    repository: {name: winget-pkgs}

scoops:
  - skip_upload: true
    description: *description
    license: MIT
    homepage: *homepage
    url_template: *download
    repository: {name: scoop-bucket}

homebrew_casks:
  - skip_upload: true
    description: Terminal for an AI assistant, in a jail that the operating system enforces
    homepage: *homepage
    url: {template: *download}
    manpages: [extras/termjail.1.gz]
    completions:
      bash: extras/termjail.bash
      fish: extras/termjail.fish
      zsh: extras/_termjail
    repository: {name: homebrew-tap}

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.mcpb

# The workflow skips this without a key.
signs:
  - artifacts: checksum

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot"

changelog:
  disable: true

release:
  draft: true
  extra_files:
    - glob: dist/*.mcpb
