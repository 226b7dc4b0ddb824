"""The test driver must refuse and round as a ConnectX does, or the tests that rely on it prove nothing."""


def test_a_new_pfc_mask_flaps_the_link_and_clears_global_pause(lab):
    lab.output("dcb pfc set dev lab0 prio-pfc 3:on; dcb pfc set dev lab0 prio-pfc 3:on delay 1000")
    counters = lab.output("ethtool -S lab0")
    assert "link_down_events_phy: 1\n" in counters
    assert "rx_prio3_pause:" in counters and "rx_prio4_pause:" not in counters
    assert lab.output("ethtool -a lab0").split()[-4:] == ["RX:", "off", "TX:", "off"]
    assert lab.json("dcb -j pfc show dev lab0")["delay"] == 7


def test_bad_weights_small_buffers_and_injected_faults_change_nothing(lab):
    show = "for object in ets buffer pfc; do dcb $object show dev lab0; done"
    lab.output("dcb pfc set dev lab0 prio-pfc 3:on; lab-wait-for-link lab0")
    before = lab.output(show)
    # At 100G, 7 m and MTU 4200: 43,024 of headroom, 9,978 for a frame, and a cell.
    lab.run("dcb ets set dev lab0 tc-tsa 0:ets tc-bw 0:90 1:10")
    lab.run("dcb buffer set dev lab0 buffer-size 1:53129")
    lab.refuse_write(1)
    lab.run("dcb pfc set dev lab0 prio-pfc 4:on")
    assert lab.output(show) == before
    lab.output("dcb buffer set dev lab0 buffer-size 1:53130")
    assert lab.json("dcb -j buffer show dev lab0")["buffer_size"][1] == 53120
    assert lab.writes() == 5


def test_traffic_is_counted_under_its_dscps_priority(lab):
    lab.output("dcb app add dev lab0 dscp-prio 26:3; dcb app add dev lab0 dscp-prio 26:5")
    assert lab.output("dcb -N app show dev lab0").split() == ["dscp-prio", "26:5"]
    lab.output("lab-traffic --tclass=106 -n 10")
    assert "tx_prio5_packets: 0\n" not in lab.output("ethtool -S lab0")
    # The other end still trusts PCP.
    assert "rx_prio3_packets: 0\n" in lab.output("ethtool -S lab1")
