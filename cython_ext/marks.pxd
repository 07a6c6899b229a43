"""What came before a sample. These bits share a byte with the step's status."""

cdef enum:
    GAP_MARK = 32  # samples were lost, or may have been
    REBOOT_MARK = 64
