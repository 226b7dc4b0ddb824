# Installs rocectl, applies an intent, and collects a snapshot of each host for `rocectl check snapshots`.
#
#   ansible-playbook -i INVENTORY packaging/ansible/rocectl.yml -e rocectl_intent=$PWD/roce.toml
#
# Without rocectl_intent, nothing is applied. A change that flaps a link is refused unless
# rocectl_apply_flags has --allow-disruption. Each host rolls back by itself unless Ansible reaches it again.
- name: Install rocectl, apply the intent and collect snapshots
  hosts: "{{ rocectl_hosts | default('all') }}"
  become: true
  gather_facts: false
  # One canary, then batches; the first failure stops the rest.
  serial: [1, 8]
  any_errors_fatal: true
  vars:
    rocectl_binary: "{{ playbook_dir }}/../../target/packages/rocectl"
    rocectl_path: /usr/local/bin/rocectl
    rocectl_intent_path: /etc/rocectl/intent.toml
    rocectl_apply_flags: --persist
    rocectl_snapshot_flags: ""
    rocectl_snapshots: "{{ lookup('env', 'PWD') }}/snapshots"
  tasks:
    - name: Install the binary
      ansible.builtin.copy:
        src: "{{ rocectl_binary }}"
        dest: "{{ rocectl_path }}"
        mode: "0755"

    - name: Bring the host to the intent
      when: rocectl_intent is defined
      block:
        - name: Make the intent's folder
          ansible.builtin.file:
            path: "{{ rocectl_intent_path | dirname }}"
            state: directory
            mode: "0755"

        - name: Copy the intent
          ansible.builtin.copy:
            src: "{{ rocectl_intent }}"
            dest: "{{ rocectl_intent_path }}"
            mode: "0644"

        - name: Apply it
          ansible.builtin.command:
            argv: >-
              {{ [rocectl_path, 'apply', rocectl_intent_path, '--yes', '--confirm-within', '5m', '--format', 'json']
                 + rocectl_apply_flags.split() }}
          register: rocectl_applied
          changed_when: rocectl_applied.rc == 0 and (rocectl_applied.stdout | from_json).id is not none

        - name: Confirm it, since the host still answers
          ansible.builtin.command:
            argv: ["{{ rocectl_path }}", confirm]
          when: rocectl_applied is changed
          changed_when: true

    - name: Collect a snapshot
      block:
        - name: Make a private file for it
          ansible.builtin.tempfile:
            suffix: .tar.gz
          register: rocectl_snapshot
          changed_when: false

        - name: Take it
          ansible.builtin.command:
            argv: "{{ [rocectl_path, 'snapshot', '-o', rocectl_snapshot.path] + rocectl_snapshot_flags.split() }}"
          changed_when: false

        - name: Fetch it
          ansible.builtin.fetch:
            src: "{{ rocectl_snapshot.path }}"
            dest: "{{ rocectl_snapshots }}/{{ inventory_hostname }}.tar.gz"
            flat: true
          changed_when: false
      always:
        - name: Remove it from the host
          ansible.builtin.file:
            path: "{{ rocectl_snapshot.path }}"
            state: absent
          when: rocectl_snapshot.path is defined
          changed_when: false
