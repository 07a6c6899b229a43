/* Keeping what was learnt across a reset. */

#if RBF_HAS(LEARNT)
/* Plain bytes to write to EEPROM or flash. */
typedef struct {
    rbf_real learnt[RBF(LEARNT)];
    uint32_t check;
} rbf_saved;

/* A CRC-32 that starts from a number of this header's own, so that no other's data passes. */
RBF_RARE uint32_t rbf_checksum(const rbf_saved *saved)
{
    const unsigned char *bytes = (const unsigned char *)saved->learnt;
    uint32_t crc = RBF(SAVED_ID);
    for (unsigned k = 0; k < sizeof saved->learnt; k++) {
        crc ^= bytes[k];
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xEDB88320u : crc >> 1;
    }
    return crc;
}

/* Copies out what has been learnt so far. */
RBF_PUBLIC void rbf_save(const rbf_state *s, rbf_saved *saved)
{
    for (int k = 0; k < RBF(LEARNT); k++)
        saved->learnt[k] = s->learnt[k];
    saved->check = rbf_checksum(saved);
}

/* Call after init. Returns 1, or 0 and changes nothing if `saved` is blank, damaged or another
 * model's. */
RBF_PUBLIC int rbf_restore(rbf_state *s, const rbf_saved *saved)
{
    if (saved->check != rbf_checksum(saved))
        return 0;
    for (int k = 0; k < RBF(LEARNT); k++)
        s->learnt[k] = saved->learnt[k];
    rbf_resume(s);
    return 1;
}
#endif
