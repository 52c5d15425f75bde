import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TimeZone;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.FunctionRegistry;
import org.apache.hadoop.hive.ql.exec.SerializationUtilities;
import org.apache.hadoop.hive.ql.exec.Utilities;
import org.apache.hadoop.hive.ql.exec.vector.VectorExtractRow;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatchCtx;
import org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat;
import org.apache.hadoop.hive.ql.io.parquet.VectorizedParquetInputFormat;
import org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe;
import org.apache.hadoop.hive.ql.plan.ExprNodeColumnDesc;
import org.apache.hadoop.hive.ql.plan.ExprNodeConstantDesc;
import org.apache.hadoop.hive.ql.plan.ExprNodeDesc;
import org.apache.hadoop.hive.ql.plan.ExprNodeGenericFuncDesc;
import org.apache.hadoop.hive.ql.plan.MapWork;
import org.apache.hadoop.hive.serde2.ColumnProjectionUtils;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.ArrayWritable;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;

/**
 * Reads Parquet files as a table scan of Hive's does, with whichever Hive is on the class path.
 * The argument is the reader's time zone. Each line of input is a scan, with tabs between: file,
 * column names, column types, a filter's column, operator and value, which may be empty, and
 * whether to use the vectorized reader.
 * Each row of output is "row" and its values in Base64, or "-" for NULL; "end" follows a scan.
 */
public final class ReadParquet {
  public static void main(String[] args) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone(args[0]));
    PrintStream out = System.out;
    // Parquet 1.8 logs to the standard output.
    System.setOut(System.err);
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; out.println("end")) {
      scan(line.split("\t", -1), out);
    }
  }

  private static void scan(String[] scan, PrintStream out) throws Exception {
    Properties table = new Properties();
    table.putAll(Map.of("columns", scan[1], "columns.types", scan[2]));
    List<String> names = List.of(scan[1].split(","));
    JobConf conf = new JobConf();
    table.forEach((key, value) -> conf.set((String) key, (String) value));
    ColumnProjectionUtils.appendReadColumns(conf, IntStream.range(0, names.size()).boxed().toList());
    conf.set(ColumnProjectionUtils.READ_COLUMN_NAMES_CONF_STR, scan[1]);
    if (!scan[3].isEmpty()) {
      TypeInfo type = TypeInfoUtils.getTypeInfosFromTypeString(scan[2]).get(names.indexOf(scan[3]));
      conf.set("hive.io.filter.expr.serialized", SerializationUtilities.serializeExpression(filter(scan[3], type, scan[4], scan[5])));
    }
    ParquetHiveSerDe serDe = new ParquetHiveSerDe();
    serDe.initialize(conf, table, null);
    StructObjectInspector inspector = (StructObjectInspector) serDe.getObjectInspector();
    Path file = new Path(scan[0]);
    FileSplit split = new FileSplit(file, 0, file.getFileSystem(conf).getFileStatus(file).getLen(), new String[0]);
    if (Boolean.parseBoolean(scan[6])) {
      readBatches(split, conf, inspector, out);
      return;
    }
    var reader = new MapredParquetInputFormat().getRecordReader(split, conf, Reporter.NULL);
    for (ArrayWritable row = reader.createValue(); reader.next(reader.createKey(), row); ) {
      print(inspector.getStructFieldsDataAsList(row), inspector, out);
    }
    reader.close();
  }

  private static void readBatches(FileSplit split, JobConf conf, StructObjectInspector inspector, PrintStream out) throws Exception {
    VectorizedRowBatchCtx context = new VectorizedRowBatchCtx();
    context.init(inspector, new String[0]);
    MapWork plan = new MapWork();
    plan.setVectorMode(true);
    plan.setVectorizedRowBatchCtx(context);
    conf.setBoolean("hive.vectorized.execution.enabled", true);
    conf.set("hive.exec.plan", "/plan");
    Utilities.setMapWork(conf, plan);
    VectorExtractRow extractor = new VectorExtractRow();
    extractor.init(inspector, ColumnProjectionUtils.getReadColumnIDs(conf));
    Object[] row = new Object[inspector.getAllStructFieldRefs().size()];
    var reader = new VectorizedParquetInputFormat().getRecordReader(split, conf, Reporter.NULL);
    for (VectorizedRowBatch batch = reader.createValue(); reader.next(reader.createKey(), batch); ) {
      for (int i = 0; i < batch.size; i++) {
        extractor.extractRow(batch, i, row);
        print(Arrays.asList(row), inspector, out);
      }
    }
    reader.close();
  }

  private static void print(List<Object> row, StructObjectInspector inspector, PrintStream out) {
    StringBuilder text = new StringBuilder("row");
    for (StructField field : inspector.getAllStructFieldRefs()) {
      String value = PrimitiveObjectInspectorUtils.getString(
          row.get(field.getFieldID()), (PrimitiveObjectInspector) field.getFieldObjectInspector());
      text.append('\t').append(value == null ? "-" : Base64.getEncoder().encodeToString(value.getBytes(StandardCharsets.UTF_8)));
    }
    out.println(text);
  }

  private static ExprNodeGenericFuncDesc filter(String column, TypeInfo type, String operator, String text) throws Exception {
    List<ExprNodeDesc> operands = new ArrayList<>(List.of(new ExprNodeColumnDesc(type, column, "t", false)));
    if (!operator.equals("isnull")) {
      // Hive 2.3 casts any text but the empty one to true.
      Object value = type.getTypeName().equals("boolean") ? Boolean.valueOf(text) : ObjectInspectorConverters.getConverter(
          PrimitiveObjectInspectorFactory.javaStringObjectInspector,
          TypeInfoUtils.getStandardJavaObjectInspectorFromTypeInfo(type)).convert(text);
      operands.add(new ExprNodeConstantDesc(type, value));
    }
    return ExprNodeGenericFuncDesc.newInstance(FunctionRegistry.getFunctionInfo(operator).getGenericUDF(), operands);
  }
}
