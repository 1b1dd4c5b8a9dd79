pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
tt_layer(tt-parquet column.c cursor.c encoder.c file.c format.c pack.c thrift_read.c thrift_write.c unpack.c writer.c
         USES tt-base PkgConfig::ZSTD)
